// Package interop holds tests of gymd against clients and servers that others wrote.
//
// make test-interop installs these peers and runs the tests. Otherwise each test skips
// unless the variables that it needs hold absolute paths:
//
//	GYMD_PYTHON           a Python with the packages in requirements.txt
//	GYMD_PYTHON_MCP2      a Python with the packages in mcp2/requirements.txt
//	GYMD_PYTHON_TRAINERS  a Python with the packages in trainers/requirements.txt
//	GYMD_NODE             Node 22 or later
//	GYMD_NODE_MODULES     the node_modules that npm ci makes from the files in node
//
// With GYMD_REQUIRE_PEERS=1 they fail instead of skipping.
package interop
