name: swap-off
description: Turn this host's swap off, now and at every boot
steps:
  - name: Turn swap off, now and at boot
    unless: |
      ! grep -qs '^/' /proc/swaps &&
        ! grep -Eqs '^\s*[^#[:space:]]+\s+\S+\s+swap(\s|$)' /etc/fstab &&
        ! ls /etc/systemd/system/*.wants/*.swap >/dev/null 2>&1 &&
        [ /etc/systemd/system/swap.target -ef /dev/null ]
    run: |
      [ ! -e /etc/fstab ] || sed -Ei --follow-symlinks 's/^\s*[^#[:space:]]+\s+\S+\s+swap(\s|$)/# keelhaul turned swap off: &/' /etc/fstab
      rm -f /etc/systemd/system/*.wants/*.swap
      # Swap that systemd finds by itself, such as zram or a partition of that type, hangs on this target.
      ln -sf /dev/null /etc/systemd/system/swap.target
      ! grep -qs '^/' /proc/swaps || swapoff -a
