name: partner-agent
description: Lets a partner's own agent read the shared folder, and write to it once a person agrees.
driver: mcp_external
tools:
  - name: files.read_text_file
    rules: &shared-only
      - when: "!(args.path + '/').startsWith('shared/') || args.path.contains('..')"
        then: forbidden
        reason: only paths under shared/ are open to partners
  - { name: files.list_directory, rules: *shared-only }
  - { name: files.write_file, authority: review, rules: *shared-only }
