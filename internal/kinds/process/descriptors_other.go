//go:build !linux

package process

import "github.com/nodehealth/nodehealth/internal/rules"

func readDescriptors() rules.Supply { return rules.Supply{} }
