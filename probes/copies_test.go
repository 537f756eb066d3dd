package probes

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// stuckReader is a client that reads nothing until it is released.
type stuckReader struct {
	http.ResponseWriter
	released chan struct{}
}

func (s stuckReader) Write(p []byte) (int, error) {
	<-s.released
	return len(p), nil
}

func sendCopy(c copies, w http.ResponseWriter, build func() answer) {
	c.send(w, httptest.NewRequest(http.MethodGet, "/", nil), build)
}

func codeOfCopy(c copies, size int) int {
	response := httptest.NewRecorder()
	sendCopy(c, response, func() answer { return answer{http.StatusOK, [][]byte{make([]byte, size)}} })
	return response.Code
}

func TestLargeCopiesAreRefusedWhileSlowReadersHoldTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, released, large := newCopies(), make(chan struct{}), answer{http.StatusOK, [][]byte{make([]byte, maxHeld/128)}}
		for range 128 {
			assert.Equal(t, http.StatusOK, codeOfCopy(c, largeBody))
			go sendCopy(c, stuckReader{httptest.NewRecorder(), released}, func() answer { return large })
			synctest.Wait()
		}
		assert.Equal(t, http.StatusServiceUnavailable, codeOfCopy(c, largeBody))
		assert.Equal(t, http.StatusOK, codeOfCopy(c, largeBody-1))
		close(released)
		synctest.Wait()
		assert.Equal(t, http.StatusOK, codeOfCopy(c, largeBody))
	})
}

func TestARequestGivesUpWaitingForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := newCopies(), time.Now()
		for range maxMakers {
			go sendCopy(c, httptest.NewRecorder(), func() answer {
				<-t.Context().Done()
				return answer{code: http.StatusOK}
			})
		}
		synctest.Wait()
		assert.Equal(t, http.StatusServiceUnavailable, codeOfCopy(c, 1))
		assert.Equal(t, turnWait, time.Since(start))
	})
}
