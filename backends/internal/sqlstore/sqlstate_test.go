package sqlstore

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

func TestEachClassOfErrorHasItsOutcome(t *testing.T) {
	for want, codes := range map[wiring.Outcome]string{
		wiring.Failure: `08000 08006 08P01 2200H 25006 28000 28P01 40003 42501 53100 53200 53300 53400 54000:GetNewTransactionId
			54000:GetNewMultiXactId 55P03:ProcessInterrupts 57014:ProcessInterrupts 57P01 57P03 58030 58P01 F0000 XX000 XX001`,
		wiring.Answer: `02000 0B000 0F001 0LP01 20000 21000 22001 22012 22P02 23502 23503 23505 23514 23P01 24000 25001 25P01 27000 2BP01
			2D000 34000 3B001 40001 40P01 42501:ExecWithCheckOptions 42601 42602 42622 42939 42701 42710 42723 42P03 42P04 42P06
			42P07 44000 54001 54011 55P02 55P04 P0001 P0002 P0003`,
		wiring.Doubtful: `03000 09000 0A000 0P000 0Z002 23514:ExecFindPartition 25P04 26000 2F003 38000 39P01 3D000 3F000 42703 42704
			42804 42883 42P01 42P05 42P10 54000 55000 55006 55P03:heap_lock_tuple 55P03:RangeVarGetRelidExtended
			55P03:LockTableRecurse 72000 HV00N P0004 ZZ999`,
		wiring.Ruined: `08P01:exec_bind_message 08P01:pq_getmsgend 25P02 25P03 57014:CopyGetData 57P05`,
	} {
		for entry := range strings.FieldsSeq(codes) {
			code, routine, _ := strings.Cut(entry, ":")
			assert.Equal(t, want, JudgeSQLState(code, routine).Outcome, entry)
		}
	}
}

func TestNoKeyOfTheTableIsHiddenByAnother(t *testing.T) {
	keys := slices.Concat(sqlStates[:]...)
	for i, key := range keys {
		assert.NotContains(t, keys[:i], key)
	}
}
