from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({})
module.warn("Mind the gap.")
module.exit_json()
