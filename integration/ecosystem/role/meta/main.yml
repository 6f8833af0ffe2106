galaxy_info: {namespace: example, role_name: greeting, author: example}
