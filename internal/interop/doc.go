// Package interop holds tests of gymd against clients and servers that others wrote.
//
// They skip unless GYMD_PYTHON is the absolute path of an interpreter that has the
// packages in requirements.txt. With GYMD_REQUIRE_PEERS=1 they fail instead of skipping.
package interop
