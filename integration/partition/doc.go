// Package partition holds the drill in which ledgers gossip across a real network that is cut and mended.
package partition
