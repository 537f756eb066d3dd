//go:build !go1.27

package sqlwatch

import "database/sql/driver"

func (r *rows) withInterfacesOfBase() driver.Rows { return r }
