// Package integration holds the tests that need a module or a program which users of nodehealth do not.
package integration
