package mount

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Python's servers read 4,300 digits, and 200 levels of a whole message.
const (
	maxNumberLen = 4000
	maxDepth     = 190
)

// Go's servers end at a line of 16 MiB.
const maxArgumentBytes = 15 << 20

// portable returns valid JSON arguments in a form that any server can read, or says why there is none.
// Python's servers never answer a request that they can't parse, so a policy could turn a bad episode into a fault.
// A lone surrogate becomes U+FFFD, as it does for a local tool.
func portable(arguments jsontext.Value) ([]byte, error) {
	lenient := jsontext.AllowInvalidUTF8(true)
	if bytes.Contains(arguments, []byte(`\u`)) {
		if err := arguments.Format(lenient); err != nil {
			return nil, err
		}
	}
	if len(arguments) > maxArgumentBytes {
		return nil, fmt.Errorf("the arguments are over the limit of %d MiB", maxArgumentBytes>>20)
	} else if len(arguments) <= 2*maxDepth {
		return arguments, nil
	}
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(arguments), lenient); ; {
		switch token, err := tokens.ReadToken(); {
		case err != nil:
			return nil, err
		case tokens.StackDepth() == 0:
			return arguments, nil
		case tokens.StackDepth() > maxDepth:
			return nil, fmt.Errorf("the arguments are nested deeper than %d levels", maxDepth)
		case token.Kind() == '0' && len(token.String()) > maxNumberLen:
			return nil, fmt.Errorf("a number has more than %d digits", maxNumberLen)
		}
	}
}
