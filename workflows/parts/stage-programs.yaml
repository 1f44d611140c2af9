name: stage-programs
description: Fetch this host's new kubeadm, kubelet and kubectl, as files or as packages, and put none of them in use
params:
  kubernetes_version: {type: version, description: The release}
  kubernetes_mirror: {type: string, default: "https://dl.k8s.io", description: A site with the layout of dl.k8s.io}
  node: {type: map, description: The outputs of node_check}
vars:
  env:
    STAGED: ${{ params.node.work_dir }}/${{ params.kubernetes_version }}
    VERSION: ${{ params.kubernetes_version }}
    PACKAGES: ${{ params.node.packages.join(" ") }}

# pkgs.k8s.io has a repository for each minor version. A private copy of the host's sources is pointed at the new one,
# so that nothing else on the host can pick the packages up before their turn.
steps:
  - if: size(params.node.files) > 0
    uses: ./kubernetes-binaries.yaml
    with: {programs: "${{ params.node.files.map(f, f.name) }}", directory: "${{ vars.env.STAGED }}"}

  - name: Download the debs
    if: params.node.packager == "deb"
    timeout: 30m
    run: |
      mkdir -p "$STAGED/sources" "$STAGED/lists/partial" "$STAGED/debs/partial"
      cd "$STAGED"
      for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [ ! -f "$file" ] || sed "s,\(stable:\?/\)v1\.[0-9]*/deb,\1v${VERSION%.*}/deb," "$file" >"sources/${file##*/}"
      done
      printf 'Dir::Etc::sourcelist "/dev/null"; Dir::Etc::sourceparts "%s/sources"; Dir::State::lists "%s/lists";
        Dir::Cache::archives "%s/debs"; Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache "";\n' "$PWD" "$PWD" "$PWD" >apt.conf
      apt-get -c apt.conf -q update >&2 || echo "Not every repository could be read." >&2
      wanted=
      for package in $PACKAGES; do
        version=$(apt-cache -c apt.conf madison "$package" | awk -v v="$VERSION" '$3 ~ "^([0-9]+:)?" v "([-+]|$)" {print $3; exit}')
        [ -n "$version" ] || { echo "apt's sources have no $package $VERSION" >&2; exit 1; }
        wanted="$wanted $package=$version"
      done
      apt-get -c apt.conf -o Debug::NoLocking=1 -qy install --download-only --no-remove --allow-change-held-packages $wanted
      for deb in debs/*.deb; do
        program=$(dpkg-deb --fsys-tarfile "$deb" | tar -t | grep 'bin/kubeadm$') || continue
        dpkg-deb --fsys-tarfile "$deb" | tar -xO "$program" >kubeadm.new
        chmod +x kubeadm.new; mv kubeadm.new kubeadm
      done
      apt-mark showhold $PACKAGES >held
      echo "$wanted" >wanted
    unless: test -s "$STAGED/wanted"
    env: ${{ vars.env }}

  - name: Download the rpms
    if: params.node.packager == "rpm"
    timeout: 30m
    run: |
      mkdir -p "$STAGED/repos"
      cd "$STAGED"
      for file in /etc/yum.repos.d/*.repo; do
        sed -e "s,\(stable:\?/\)v1\.[0-9]*/rpm,\1v${VERSION%.*}/rpm," -e '/^exclude.*kube/d' "$file" >"repos/${file##*/}"
      done
      wanted=
      for package in $PACKAGES; do wanted="$wanted $package-$VERSION"; done
      dnf -y --setopt=reposdir="$PWD/repos" --setopt=cachedir="$PWD/cache" --setopt=keepcache=1 install --downloadonly $wanted
      for rpm in $(find cache -name '*kubeadm*.rpm'); do
        rpm2archive - <"$rpm" | tar -xzO ./usr/bin/kubeadm >kubeadm.new
        chmod +x kubeadm.new; mv kubeadm.new kubeadm
      done
      echo "$wanted" >wanted
    unless: test -s "$STAGED/wanted"
    env: ${{ vars.env }}
