name: install-runtime
description: Install containerd, runc and the CNI plugins on this host, unless it has a runtime of its own
params:
  me: {type: map, description: What `preflight` found of this host}
  pause_image: {type: string, description: The image of every pod's sandbox}
  reference_network: {type: bool, description: The default pod network will be used}
  containerd_version: {type: version, description: As for install}
  containerd_mirror: {type: string, description: As for install}
  containerd_config: {type: map, description: As for install}
  runc_version: {type: version, description: As for install}
  runc_mirror: {type: string, description: As for install}
  cni_plugins_version: {type: version, description: As for install}
  cni_plugins_mirror: {type: string, description: As for install}
  registries: {type: map, description: As for install}
  registry_credentials: {type: map, secret: true, description: As for install}
vars:
  ours: ${{ params.me.runtime == "ours" || (params.me.runtime == "none" && params.me.role != "member") }}
  containerd: ${{ params.containerd_mirror }}/v${{ params.containerd_version }}/containerd-${{ params.containerd_version }}-linux-${{ host.facts.arch }}.tar.gz
  runc: ${{ params.runc_mirror }}/v${{ params.runc_version }}/runc
  cni: ${{ params.cni_plugins_mirror }}/v${{ params.cni_plugins_version }}/cni-plugins-linux-${{ host.facts.arch }}-v${{ params.cni_plugins_version }}.tgz
  # A member keeps its pause image, so that an upgrade of Kubernetes is no reason to restart its runtime.
  pause: '${{ params.me.role == "member" && params.me.pause_image != "" ? params.me.pause_image : params.pause_image }}'
  defaults:
    version: 2
    plugins:
      io.containerd.grpc.v1.cri:
        sandbox_image: ${{ vars.pause }}
        containerd:
          runtimes:
            runc: {runtime_type: io.containerd.runc.v2, options: {SystemdCgroup: true}}
        registry:
          config_path: /etc/containerd/certs.d
          configs: >
            ${{ toMap(params.registry_credentials.keys().map(name,
                  [name, {"auth": {"auth": toBase64(params.registry_credentials[name])} }])) }}
  config: ${{ toToml(merge(vars.defaults, params.containerd_config)) }}
  registry: ${{ params.registries[item] }}
  registry_dir: /etc/containerd/certs.d/${{ item }}
  registry_host: >
    ${{ merge({"capabilities": ["pull", "resolve"], "skip_verify": vars.registry.?insecure.orValue(false)},
              has(vars.registry.ca) ? {"ca": vars.registry_dir + "/ca.crt"} : {}) }}
steps:
  - if: vars.ours
    name: Install containerd
    steps:
      - name: Mark the runtime as ours
        file: {path: /etc/containerd/installed-by-keelhaul, content: "Delete this file to look after containerd yourself.\n"}
      - name: Download containerd ${{ params.containerd_version }}
        download: {url: "${{ vars.containerd }}", checksum_url: "${{ vars.containerd }}.sha256sum", path: /usr/local, extract: true}
      - name: Download runc ${{ params.runc_version }}
        download:
          url: ${{ vars.runc }}.${{ host.facts.arch }}
          checksum_url: ${{ vars.runc }}.sha256sum
          path: /usr/local/sbin/runc
          mode: "0755"
      - name: Write containerd's unit
        file: {path: /etc/systemd/system/containerd.service, template: ../files/containerd.service}
      - name: Write containerd's configuration
        file:
          path: /etc/containerd/config.toml
          content: ${{ vars.config }}
          mode: '${{ size(params.registry_credentials) > 0 ? "0600" : "0644" }}'
      - each: ${{ params.registries.keys() }}
        name: Set up the registries
        steps:
          - if: has(vars.registry.ca)
            name: Trust the authority of ${{ item }}
            file: {path: "${{ vars.registry_dir }}/ca.crt", content: "${{ vars.registry.ca }}"}
          - name: Say where ${{ item }} is
            file:
              path: ${{ vars.registry_dir }}/hosts.toml
              content: '${{ toToml({"host": toMap([[vars.registry.?endpoint.orValue("https://" + item), vars.registry_host]])}) }}'
      - name: Start containerd with this version and configuration
        env: {VERSION: "${{ params.containerd_version }}", CONFIG: "${{ sha256(vars.config) }}"}
        unless: |
          read -r running </var/lib/containerd/keelhaul-started
          [ "$running" = "$VERSION $CONFIG" ] && systemctl is-active -q containerd
        run: |
          systemctl enable -q containerd
          systemctl restart containerd
          echo "$VERSION $CONFIG" >/var/lib/containerd/keelhaul-started
  - if: params.me.runtime == "other" && params.me.role != "member" && size(params.registries) + size(params.registry_credentials) + size(params.containerd_config) > 0
    name: Warn of settings that do not apply
    note:
      warning: A host with a runtime of its own keeps that runtime's settings, not registries, registry_credentials or containerd_config.
  # Another pod network may replace some of these, so a member that has one is left alone.
  - if: >
      params.reference_network ? vars.ours || !params.me.has_cni_plugins : vars.ours && params.me.role != "member"
    name: Download the CNI plugins ${{ params.cni_plugins_version }}
    download: {url: "${{ vars.cni }}", checksum_url: "${{ vars.cni }}.sha256", path: /opt/cni/bin, extract: true}
