name: replace-programs
description: Put this host's staged kubeadm, kubelet and kubectl in place of the old ones
params:
  kubernetes_version: {type: version, description: The release}
  node: {type: map, description: The outputs of node_check}
vars:
  staged: ${{ params.node.work_dir }}/${{ params.kubernetes_version }}
steps:
  - name: Replace the program
    each: ${{ params.node.files }}
    run: |
      cp "$NEW" "$OLD.keelhaul-new"
      sync "$OLD.keelhaul-new"
      mv "$OLD.keelhaul-new" "$OLD"
    unless: cmp -s "$NEW" "$OLD"
    env: {NEW: "${{ vars.staged }}/${{ item.name }}", OLD: "${{ item.path }}"}

  - name: Install the debs
    if: params.node.packager == "deb"
    timeout: 30m
    # Whoever holds dpkg's lock is waited for. Installing drops a hold, and apt-mark cannot wait by itself.
    run: |
      cd "$STAGED"
      DEBIAN_FRONTEND=noninteractive apt-get -c apt.conf -o DPkg::Lock::Timeout=-1 -o Dpkg::Options::=--force-confold \
        -qy install --reinstall --no-remove --allow-change-held-packages $(cat wanted)
      until [ ! -s held ] || said=$(LC_ALL=C apt-mark hold $(cat held) 2>&1); do
        case $said in *lock*) sleep 1 ;; *) echo "$said" >&2; exit 1 ;; esac
      done
      for file in $(grep -rls 'stable:\?/v1\.[0-9]*/deb' /etc/apt/sources.list /etc/apt/sources.list.d); do
        sed -i --follow-symlinks "s,\(stable:\?/\)v1\.[0-9]*/deb,\1v${VERSION%.*}/deb," "$file"
      done
      touch installed
    unless: test -f "$STAGED/installed"
    env: &env
      STAGED: ${{ vars.staged }}
      VERSION: ${{ params.kubernetes_version }}
      PACKAGES: ${{ params.node.packages.join(" ") }}

  - name: Install the rpms
    if: params.node.packager == "rpm"
    timeout: 30m
    run: |
      cd "$STAGED"
      dnf -y --setopt=reposdir="$PWD/repos" --setopt=cachedir="$PWD/cache" install $(cat wanted)
      # After a rollback the package is new and its program is not.
      rpm -V --noconfig $PACKAGES || dnf -y --setopt=reposdir="$PWD/repos" --setopt=cachedir="$PWD/cache" reinstall $(cat wanted)
      for file in $(grep -ls 'stable:\?/v1\.[0-9]*/rpm' /etc/yum.repos.d/*.repo); do
        sed -i --follow-symlinks "s,\(stable:\?/\)v1\.[0-9]*/rpm,\1v${VERSION%.*}/rpm," "$file"
      done
      touch installed
    unless: test -f "$STAGED/installed"
    env: *env
