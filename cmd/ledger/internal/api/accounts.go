package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/teller"
	"github.com/nodehealth/nodehealth/internal/text"
)

const maxBody = 4 << 10

// Accounts serves deposits and balances.
type Accounts struct {
	Teller  *teller.Teller
	Store   *store.Store
	Standby func() bool
}

type statement struct {
	Account   string `json:"account"`
	Balance   int64  `json:"balance"`
	Projected *int64 `json:"projected,omitempty"` // absent when the projection cannot be read
}

// Deposit serves POST /accounts/{id}/deposit.
func (a Accounts) Deposit(w http.ResponseWriter, r *http.Request) {
	deposit, err := readDeposit(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		Refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes", maxBody))
		return
	}
	if err != nil {
		Refuse(w, http.StatusBadRequest, `want a body like {"amount": 100}: `+err.Error())
		return
	}
	deposit.Account = r.PathValue("id")
	if err := deposit.Validate(); err != nil {
		Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if a.Standby() {
		Refuse(w, http.StatusServiceUnavailable, "this ledger is on standby until POST /activate")
		return
	}
	receipt, err := a.Teller.Deposit(r.Context(), deposit)
	if refusal, refused := errors.AsType[bank.Refusal](err); refused {
		Refuse(w, http.StatusConflict, refusal.Error())
	} else if err != nil {
		Refuse(w, http.StatusServiceUnavailable, "the deposit is not confirmed, and may yet be made: "+text.Mask(err.Error()))
	} else {
		Respond(w, http.StatusOK, receipt)
	}
}

func readDeposit(body io.Reader) (bank.Deposit, error) {
	data, err := io.ReadAll(transform.NewReader(body, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return bank.Deposit{}, err
	}
	// Decoding into a struct would pass over a misspelt "key", and a retry would then count twice.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		if _, valid := errors.AsType[*json.UnmarshalTypeError](err); valid {
			err = errors.New("it is not an object")
		}
		return bank.Deposit{}, err
	}
	var deposit bank.Deposit
	for name, value := range fields {
		switch {
		case name != "amount" && name != "key":
			return deposit, fmt.Errorf("unknown field %q", name)
		case name == "amount" && json.Unmarshal(value, &deposit.Amount) != nil:
			return deposit, fmt.Errorf("amount is %s, not a whole number from 1 to %d", value, int64(bank.MaxAmount))
		case name == "key" && json.Unmarshal(value, &deposit.Key) != nil:
			return deposit, fmt.Errorf("key is %s, not a string", value)
		}
	}
	if fields["amount"] == nil {
		return deposit, errors.New("amount is missing")
	}
	return deposit, nil
}

// Balance serves GET /accounts/{id}. An account that has had no deposit has a balance of 0.
func (a Accounts) Balance(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if err := bank.ValidateAccount(id); err != nil {
		Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	balance, err := a.Store.Balance(r.Context(), id)
	if err != nil {
		Refuse(w, http.StatusServiceUnavailable, "read the account: "+text.Mask(err.Error()))
		return
	}
	answer := statement{Account: id, Balance: balance}
	if projected, err := a.Store.ProjectedBalance(r.Context(), id); err == nil {
		answer.Projected = &projected
	}
	Respond(w, http.StatusOK, answer)
}
