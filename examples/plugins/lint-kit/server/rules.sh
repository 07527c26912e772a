#!/usr/bin/env bash
# An MCP server with one tool, in bash so that the example needs nothing installed.
while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] || continue
	id=${BASH_REMATCH[1]}
	case $line in
	*'"method":"initialize"'*)
		reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"lint","version":"1.2.0"}}' ;;
	*'"method":"tools/list"'*)
		reply='"result":{"tools":[{"name":"rules","description":"List the lint rules.","inputSchema":{"type":"object"}}]}' ;;
	*'"method":"tools/call"'*)
		reply='"result":{"content":[{"type":"text","text":"No line ends in white space."}]}' ;;
	*)
		reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
