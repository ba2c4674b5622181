package terminal_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
)

func TestTheRewardFilesAreRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		json, text, key string
		reward          float64
		parts           any
		fault           string
	}{
		{text: " 0.25\r\n", reward: 0.25},
		{text: "-1e0", reward: -1},
		{json: `{"reward": 0.5, "style": true}`, text: "1", reward: 0.5, parts: object{"reward": 0.5, "style": 1.0}},
		{json: `{"accuracy": 0.75}`, reward: 0.75, parts: object{"accuracy": 0.75}},
		{json: `{"runtime_sec": 12}`, text: "1", reward: 1, parts: object{"runtime_sec": 12.0}},
		{json: `{"accuracy": 0.5, "runtime_sec": 12}`, key: "accuracy", reward: 0.5, parts: object{"accuracy": 0.5, "runtime_sec": 12.0}},
		{json: `{"accuracy": 0.5, "runtime_sec": 12}`, fault: `give --reward-key one of ["accuracy" "runtime_sec"]`},
		{json: `{"reward": 1}`, text: "1", key: "accuracy", fault: `no key "accuracy"`},
		{json: `{"reward": "1"}`, text: "1", fault: `"reward" is not a number`},
		{json: `{"reward": 1e309}`, fault: "not an object of finite numbers"},
		{text: "nan", fault: "not a finite number"},
		{text: "\n", fault: "not a finite number"},
		{fault: "they wrote neither"},
	} {
		given := files{"tests/test.sh": "cp /tests/reward.* /logs/verifier; exit 1"}
		for name, text := range (files{"tests/reward.json": c.json, "tests/reward.txt": c.text}) {
			if text != "" {
				given[name] = text
			}
		}
		var flags []string
		if c.key != "" {
			flags = []string{"--reward-key", c.key}
		}
		res, err := begin(t, given, flags...).TryCall("submit", nil)
		if c.fault != "" {
			assert.ErrorContains(t, requireFault(t, err), c.fault)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, &c.reward, res.Reward, c)
		assert.Equal(t, c.parts, res.Metadata["reward_components"], c)
	}
}

func requireFault(t *testing.T, err error) error {
	t.Helper()
	failure, ok := errors.AsType[*envcore.Error](err)
	require.True(t, ok && failure.Fault, "%v is no fault", err)
	return err
}

func TestTestsThatGiveNoRewardAreTriedOnAnUntouchedRoot(t *testing.T) {
	t.Parallel()
	dir := writeTask(t, t.TempDir(), files{
		"task.toml":     "verifier.timeout_sec = 0.5",
		"tests/test.sh": "[ -e hang ] && echo 1 > /logs/verifier/reward.txt && sleep 1000\n[ -e crash ] && echo crashed && exit\n" + paysForDone,
	})
	e := start(t, onHost(t, dir))
	for file, want := range map[string]string{"hang": "took more than 500ms", "crash": "wrote neither"} {
		e.Reset(nil)
		bash(t, e, "touch done "+file)
		res := e.Call("submit", nil)
		assert.Equal(t, new(0.0), res.Reward)
		assert.Contains(t, res.Metadata["failure"], want)
		assert.Equal(t, "Submitted.", res.Observation.Result.Text())
	}

	e.Reset(nil)
	writeTask(t, dir, files{"tests/test.sh": "set -e; uvx-missing pytest\n" + paysForDone}) // as if a download had begun to fail
	_, err := e.TryCall("submit", nil)
	assert.ErrorContains(t, requireFault(t, err), "no reward on an untouched root either")
	assert.ErrorContains(t, err, "uvx-missing: command not found")

	_, err = begin(t, files{"task.toml": "verifier.timeout_sec = 0.05", "tests/test.sh": "sleep 1000"}).TryTruncate("")
	assert.ErrorContains(t, requireFault(t, err), "took more than 50ms")
}

func TestTestsMaySignalTheirOwnProcessGroup(t *testing.T) {
	t.Parallel()
	e := begin(t, files{"tests/test.sh": "#!/bin/sh\ntrap '' TERM; kill 0\n" + paysForDone})
	bash(t, e, "touch done")
	assert.Equal(t, 1.0, submit(t, e))
}

func TestTheTrainerIsToldOfRemovedLinks(t *testing.T) {
	t.Parallel()
	e := begin(t, nil)
	bash(t, e, "ln -s /tests/test.sh done")
	res := e.Call("submit", nil)
	assert.Equal(t, new(0.0), res.Reward)
	assert.Regexp(t, `removed.*"/done"`, res.Metadata["test_output"])
}

func TestATruncatedEpisodeIsTested(t *testing.T) {
	t.Parallel()
	e := begin(t, files{"tests/test.sh": `echo "{\"reward\": $(ls done | wc -l), \"runs\": $(echo >> runs; wc -l < runs)}" > /logs/verifier/reward.json`})
	assert.Equal(t, new(0.0), e.Truncate("").Reward)

	e.Reset(nil)
	assert.Nil(t, e.Call("bash", object{"command": "touch done"}).Reward)
	res := e.Truncate("")
	assert.Equal(t, new(1.0), res.Reward)
	assert.Equal(t, object{"reward": 1.0, "runs": 1.0}, res.Metadata["reward_components"])
}
