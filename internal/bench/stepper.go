package bench

import (
	"fmt"
	"strings"
)

// A stepper makes the steps of one session, and learns from their replies when it needs a reset.
type stepper struct {
	request *request
	checker checker

	stepEnded bool // what the checker's last good reply says about done
	needReset bool
}

// newStepper takes the start of its messages, up to their type.
func newStepper(opening, action string, number int) *stepper {
	s := &stepper{request: newRequest(opening+`"type":"step","data":`+action+`}`, number), needReset: true}
	s.checker.inspect = func(reply, message []byte) (err error) {
		var observation []byte
		if observation, s.stepEnded, err = inspectResult(reply); err == nil && strings.Contains(action, Placeholder) {
			return inspectEcho(observation, message)
		}
		return err
	}
	return s
}

// check takes the reply to a reset if one was needed, and otherwise to the last step.
func (s *stepper) check(reply []byte) error {
	if s.needReset {
		s.needReset = false
		if _, _, err := inspectResult(reply); err != nil {
			return fmt.Errorf("reset: %w", wrongReply(err, reply))
		}
		return nil
	}
	if err := s.checker.check(reply, s.request.message); err != nil {
		return fmt.Errorf("step: %w", err)
	}
	s.needReset = s.stepEnded
	return nil
}
