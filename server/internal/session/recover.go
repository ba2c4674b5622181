package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/store"
)

// sourceNames are stored. Sessions from other sources can't be reached again.
var sourceNames = []string{FromSocket: "socket", FromReset: "reset", FromCreate: "create", FromFork: "fork"}

func (s *Session) storedInfo() store.SessionInfo {
	info := store.SessionInfo{
		Source: sourceNames[s.Source], ByAgent: s.owner == Agent,
		Env: s.Env.Spec.Name, Version: s.Env.Spec.Version, Mode: s.Env.Options.Mode.String(), MaxSteps: s.Env.Options.MaxSteps,
	}
	if info.Source != "" {
		info.ID = s.ID
	}
	return info
}

func errNotRecorded(what string, cause error, fault bool) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonStore, Fault: fault, Message: "the " + what + " could not be recorded: " + cause.Error()}
}

// Forget must come before a client is told that its session has ended, or a crash could bring it back.
func (s *Session) Forget() {
	if s.Recorder != nil {
		s.Recorder.Forget()
	}
}

// recover brings a session that an earlier server left in the store into the table.
// It returns nil also if there is none. With byHandle, the caller has shown the session's handle, and so may reach it
// whoever opened it. It is called with the mutex held, and lets go of it meanwhile. Callers for one id take turns.
func (t *Table) recover(role Role, id string, byHandle bool) *envcore.Error {
	for t.recovering[id] {
		t.recovered.Wait()
	}
	if t.config.Store == nil || t.byID[id] != nil || t.ending[id] {
		return nil
	}
	t.recovering[id] = true
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		delete(t.recovering, id)
		t.recovered.Broadcast()
	}()

	saved, err := t.config.Store.Load(id)
	if err != nil {
		return Error("the session could not be read from the store: " + err.Error())
	} else if saved == nil || (role < Trainer && !saved.Info.ByAgent && !byHandle) {
		return nil
	}
	s, err := t.rebuild(saved)
	if err != nil {
		t.config.Logger.Warn("a session could not be recovered", "env", saved.Info.Env, "error", err)
		if role < Trainer || t.config.Envs[0].Options.Mode == envcore.Production { // it may quote what agents must not see
			return Error("the session could not be recovered; the server's log has the cause")
		}
		return Error("the session could not be recovered: " + err.Error())
	}
	if refused := t.admit(role, s); refused != nil {
		_ = s.Close()
		return refused
	}
	t.Release(s)
	return nil
}

func (t *Table) rebuild(saved *store.Saved) (*Session, error) {
	info := saved.Info
	env, err := t.envToReplay(info, len(saved.Entries) > 0)
	if err != nil {
		return nil, err
	}
	c := Caller{Env: env, Role: Trainer}
	if info.ByAgent {
		c.Role = Agent
	}
	from := Source(max(slices.Index(sourceNames, info.Source), 0))
	s := t.newSession(c, from, info.ID)
	s.durable, s.Receipt = from != FromReset, saved.Receipt
	s.Recorder.Resume(saved)
	if env.Options.Mode == envcore.Simulation {
		s.Record()
	}
	if err := s.Restore(context.Background(), saved.Entries); err != nil {
		_ = s.Close()
		return nil, err
	}
	s.savedHandle = saved.Handle
	return s, nil
}

// envToReplay returns the environment of a stored episode, unless its rules have changed since.
func (t *Table) envToReplay(info store.SessionInfo, hasEntries bool) (*Env, error) {
	i := slices.IndexFunc(t.config.Envs, func(env *Env) bool { return env.Spec.Name == info.Env })
	if i < 0 {
		return nil, fmt.Errorf("this server doesn't serve %s", info.Env)
	}
	const format = "version %q in %s mode with --max-steps %d"
	env := t.config.Envs[i]
	was, now := fmt.Sprintf(format, info.Version, info.Mode, info.MaxSteps), fmt.Sprintf(format, env.Spec.Version, env.Options.Mode, env.Options.MaxSteps)
	if hasEntries && was != now {
		return nil, fmt.Errorf("the episode ran on %s, and this is %s", was, now)
	}
	return env, nil
}
