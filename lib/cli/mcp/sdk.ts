// Packed into a file of its own, `#mcp`, so that the SDK is no dependency and no other command reads it.
export { McpServer } from '@modelcontextprotocol/server';
export { serveStdio } from '@modelcontextprotocol/server/stdio';
