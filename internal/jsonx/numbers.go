package jsonx

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// keepLargeIntegers stops a seed or an id from being rounded on its way into an untyped value.
func keepLargeIntegers(dec *jsontext.Decoder, v *any) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported // falls back to the default
	}
	number, err := dec.ReadValue()
	if err != nil {
		return err
	}
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil || (math.Abs(f) >= 1<<53 && !bytes.ContainsAny(number, ".eE")) {
		*v = stdjson.Number(number)
	} else {
		*v = f
	}
	return nil
}

// Integer rewrites a JSON number such as 3.0 or 1e3 in plain digits. It reports
// false if the number is not whole.
func Integer(number []byte) ([]byte, bool) {
	if !bytes.ContainsAny(number, ".eE") && string(number) != "-0" {
		return number, true
	}
	mantissa := number
	if i := bytes.IndexAny(number, "eE"); i >= 0 {
		mantissa = number[:i]
	}
	if !bytes.ContainsAny(mantissa, "123456789") {
		return []byte("0"), true
	}
	// The rough value comes first, so that a huge exponent costs no big arithmetic.
	rough, err := strconv.ParseFloat(string(number), 64)
	if err != nil || math.Abs(rough) < 1 || len(number) > 400 {
		return nil, false
	}
	exact, ok := new(big.Rat).SetString(string(number))
	if !ok || !exact.IsInt() {
		return nil, false
	}
	return exact.Num().Append(nil, 10), true
}
