package mount_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestApprovalSelectsTools(t *testing.T) {
	s, _ := overHTTP(t)
	for want, approval := range map[string]*mount.Approval{
		"":               nil,
		"add echo total": {},
		"add":            {Always: only("add")},
		"add echo":       {Never: &mount.Filter{ReadOnly: new(true)}},
		"echo total":     {Always: only("total"), Never: only("add", "total")},
	} {
		var asked []string
		s.RequireApproval = approval
		env := envtest.New(t, define(open(t, mount.Options{Approver: func(_ context.Context, r mount.ApprovalRequest) (bool, error) {
			asked = append(asked, r.Tool)
			return true, nil
		}}, s), envcore.Spec{}))
		value[int](t, env, "up__add", args{"n": 1})
		value[args](t, env, "up__echo", nil)
		value[int](t, env, "up__total", nil)
		require.Equal(t, want, strings.Join(asked, " "))
	}
}

func guardedKind(t *testing.T, opts mount.Options) *envcore.Kind {
	s, _ := overHTTP(t)
	s.RequireApproval = &mount.Approval{Always: only("add", "hang")}
	return define(open(t, opts, s), envcore.Spec{})
}

func TestARefusalIsAnObservationAndAnApproversErrorIsAFault(t *testing.T) {
	env := envtest.New(t, guardedKind(t, mount.Options{Approver: func(_ context.Context, r mount.ApprovalRequest) (bool, error) {
		if string(r.Arguments) == `{"n":3}` {
			return true, errors.New("the pager is down")
		}
		return string(r.Arguments) == `{"n":1}`, nil
	}}))
	require.Contains(t, env.Call("up__add", args{"n": 2}).Observation.Error.Message, "denied")
	require.Equal(t, 1, value[int](t, env, "up__add", args{"n": "1"}))
	_, err := env.TryCall("up__add", args{"n": 3})
	requireFault(t, err, envcore.ReasonEnvironment, "the pager is down")
}

func TestNoAnswerIsARefusal(t *testing.T) {
	var log logBook
	env := envtest.New(t, guardedKind(t, mount.Options{Logger: log.logger(), ApprovalTimeout: time.Millisecond, Approver: func(ctx context.Context, _ mount.ApprovalRequest) (bool, error) {
		<-ctx.Done()
		return false, ctx.Err()
	}}))
	require.Equal(t, envcore.ToolTimeout, env.Call("up__add", args{"n": 1}).Observation.Error.Type)
	require.Equal(t, 0, value[int](t, env, "up__total", nil))
	require.Contains(t, log.String(), "nobody approved")
}

// The upstream's sockets keep this test out of a bubble of false time.
func TestTheApproversTimeIsNotTheCalls(t *testing.T) {
	t.Parallel()
	timeout := testenv.Sized(time.Second, 3*time.Second)
	for tool, wait := range map[string]time.Duration{"add": timeout + time.Second/2, "hang": 0} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			s := engine.NewSession(guardedKind(t, mount.Options{Approver: func(ctx context.Context, _ mount.ApprovalRequest) (bool, error) {
				<-time.After(wait)
				return true, ctx.Err()
			}}), engine.Options{StepTimeout: timeout})
			defer s.Close()
			out, err := s.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: "up__" + tool, Data: []byte(`{"n":1}`)})
			if tool == "hang" {
				require.NoError(t, err)
				require.Equal(t, envcore.ToolTimeout, out.ToolCall.Error.Type)
				return
			}
			require.NoError(t, err)
			require.Contains(t, string(out.Observation()), `"data":1`)
		})
	}
}

func TestAnApprovalIsFixedAtOpen(t *testing.T) {
	s, _ := overHTTP(t)
	s.RequireApproval = &mount.Approval{Always: only("add")}
	m := open(t, mount.Options{Approver: func(context.Context, mount.ApprovalRequest) (bool, error) { return false, nil }}, s)
	s.RequireApproval.Always.ToolNames[0] = "total"
	env := envtest.New(t, define(m, envcore.Spec{}))
	require.NotNil(t, env.Call("up__add", args{"n": 1}).Observation.Error)
	require.Equal(t, 0, value[int](t, env, "up__total", nil))
}
