package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/store"
)

// sourceNames are stored. Sessions from other sources can't be reached again.
var sourceNames = map[source]string{fromSocket: "socket", fromReset: "reset", fromCreate: "create", fromFork: "fork"}

func (env *environment) newRecorder(s *session) *store.Session {
	info := store.SessionInfo{
		Source: sourceNames[s.source], ByAgent: s.owner == agents,
		Env: env.kind.Name(), Version: env.kind.Spec().Version, Mode: env.config.Mode.String(), MaxSteps: env.config.MaxSteps,
	}
	if info.Source != "" {
		info.ID = s.id
	}
	return env.store.NewSession(info)
}

// makeRecoverable must succeed before a client learns a handle, or the id of a session that may have no episode yet.
func (s *session) makeRecoverable(handle string) *envcore.Error {
	if s.recorder == nil {
		return nil
	}
	return errNotRecorded(s.recorder.KeepHandle(handle))
}

// errNotRecorded returns nil for nil.
func errNotRecorded(cause error) *envcore.Error {
	if cause == nil {
		return nil
	}
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonStore, Fault: true, Message: "the session could not be recorded: " + cause.Error()}
}

// forget must come before a client is told that its session has ended, or a crash could bring it back.
func (s *session) forget() {
	if s.recorder != nil {
		s.recorder.Forget()
	}
}

// recover brings a session that an earlier server left in the store into the table.
// It returns nil also if there is none. Callers for one id take turns. With byHandle, the
// caller has shown the session's handle, and so may reach it whoever opened it.
func (t *table) recover(who audience, id string, byHandle bool) *envcore.Error {
	for {
		t.mu.Lock()
		busy, known := t.recovering[id], t.byID[id] != nil || t.ending[id]
		if busy == nil && !known {
			t.recovering[id] = make(chan struct{})
		}
		t.mu.Unlock()
		if busy != nil {
			<-busy
		} else if known {
			return nil
		} else {
			break
		}
	}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(t.recovering[id])
		delete(t.recovering, id)
	}()

	saved, err := t.envs[0].store.Load(id)
	if err != nil {
		return errSession("the session could not be read from the store: " + err.Error())
	} else if saved == nil || (who < trainers && !saved.Info.ByAgent && !byHandle) {
		return nil
	}
	s, err := t.rebuild(saved)
	if err != nil {
		t.config.Logger.Warn("a session could not be recovered", "env", saved.Info.Env, "error", err)
		if who < trainers || t.config.Mode == envcore.Production { // it may quote what agents must not see
			return errSession("the session could not be recovered; the server's log has the cause")
		}
		return errSession("the session could not be recovered: " + err.Error())
	}
	if refused := t.admit(who, s); refused != nil {
		_ = s.Close()
		return refused
	}
	t.release(s)
	return nil
}

// recoverHandle is recover for the session that had a handle.
func (t *table) recoverHandle(handle string) *envcore.Error {
	id, err := t.envs[0].store.SessionOf(handle)
	if err != nil {
		return errCapacity("the store can't be read: try again in a second")
	} else if id == "" {
		return nil
	}
	return t.recover(agents, id, true)
}

func (t *table) rebuild(saved *store.Saved) (*session, error) {
	info := saved.Info
	env, err := t.environment(info.Env)
	if err == nil && len(saved.Entries) > 0 {
		err = env.checkSameRules(info.Version, info.Mode, info.MaxSteps)
	}
	if err != nil {
		return nil, err
	}
	c := caller{environment: env, who: trainers}
	if info.ByAgent {
		c.who = agents
	}
	from := fromSocket
	for source, name := range sourceNames {
		if name == info.Source {
			from = source
		}
	}
	s := newSession(c, from, info.ID)
	s.durable, s.receipt = from != fromReset, saved.Receipt
	s.recorder.Resume(saved)
	if t.config.Mode == envcore.Simulation {
		s.Record()
	}
	if err := s.Restore(context.Background(), saved.Entries); err != nil {
		_ = s.Close()
		return nil, err
	}
	s.savedHandle = saved.Handle
	return s, nil
}

func (t *table) environment(name string) (*environment, error) {
	if i := slices.IndexFunc(t.envs, func(env *environment) bool { return env.kind.Name() == name }); i >= 0 {
		return t.envs[i], nil
	}
	return nil, fmt.Errorf("this server doesn't serve %s", name)
}

// checkSameRules refuses to replay a stored episode under other rules than it ran under.
func (env *environment) checkSameRules(version, mode string, maxSteps int) error {
	const format = "version %q in %s mode with --max-steps %d"
	was, now := fmt.Sprintf(format, version, mode, maxSteps), fmt.Sprintf(format, env.kind.Spec().Version, env.config.Mode, env.config.MaxSteps)
	if was != now {
		return fmt.Errorf("the episode ran on %s, and this is %s", was, now)
	}
	return nil
}
