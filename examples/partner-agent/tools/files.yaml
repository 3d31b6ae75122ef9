# The official filesystem server. It can reach all of ./files; the agent's rules keep the partner in shared/.
name: files
mcp:
  command: ${FILES_SERVER:-../../node_modules/.bin/mcp-server-filesystem}
  args: [files]
scope: files
effects: { read_text_file: read, list_directory: read }
