package engine

import "github.com/nodehealth/nodehealth/internal/rules"

// Recall implements [seam.Folders]. To restart a node on another engine, pass the result to that engine's Remember.
func (e *Engine) Recall(folder string) rules.Memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.folders[folder]
}

// Remember implements [seam.Folders].
func (e *Engine) Remember(folder string, memory rules.Memory) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.folders[folder] = memory
}
