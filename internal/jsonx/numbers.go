package jsonx

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json"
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

// writeWholeFloats gives the default's bytes sooner for a grid or a one-hot vector,
// which is most of many observations. It leaves any other slice to the default.
func writeWholeFloats(enc *jsontext.Encoder, floats *[]float64) error {
	if hasStringTag, _ := json.GetOption(enc.Options(), json.StringifyNumbers); hasStringTag || len(*floats) == 0 {
		return errors.ErrUnsupported
	}
	text := append(enc.AvailableBuffer(), '[')
	for _, f := range *floats {
		whole := int64(int32(f))
		if math.Float64bits(float64(whole)) != math.Float64bits(f) { // the bits, to tell -0 from 0
			return errors.ErrUnsupported
		}
		if 0 <= whole && whole <= 9 {
			text = append(text, '0'+byte(whole), ',')
		} else {
			text = append(strconv.AppendInt(text, whole, 10), ',')
		}
	}
	text[len(text)-1] = ']'
	return enc.WriteValue(text)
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
