export interface Host {
  /** The name in the inventory. */
  name: string;
  /** `ansible_host`, or else the name, unchecked. To connect, read it through `hostAddress`. */
  address: string;
  /** Merged by Ansible's precedence. Read one through `hostVar` wherever its value is used. */
  vars: Record<string, unknown>;
}

export interface Inventory {
  /** Every file that was read, the inventory itself first. */
  files: string[];
  hosts: Map<string, Host>;
  /** Each group's hosts, children included, in inventory order. `all`, `control_plane`, `workers` and `etcd` always exist. */
  groups: Map<string, Host[]>;
  /** The variables of the group `all`. */
  vars: Record<string, unknown>;
  /** The groups as the files give them: no derived ones, and only direct members. */
  declared: Map<string, { hosts: string[]; children: string[] }>;
}
