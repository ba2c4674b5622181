// Package layout has only tests, of the directions in which gymd's packages import each other.
package layout
