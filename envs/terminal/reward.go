package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

const (
	rewardJSON = logsDir + "/reward.json"
	rewardText = logsDir + "/reward.txt"
)

// readReward takes the given key of reward.json, since a mean of several could pay for one such as runtime_sec.
// If the default key is not there, the reward is the number in reward.txt, or else that of the only key.
func readReward(files map[string][]byte, key string) (_ *envcore.Score, err error) {
	var parts map[string]float64
	if data, ok := files[rewardJSON]; ok {
		if parts, err = readComponents(data); err != nil {
			return nil, err
		}
	}
	keys := slices.Sorted(maps.Keys(parts))
	value, hasKey := parts[key]
	text, hasText := files[rewardText]
	switch byDefault := key == defaults.rewardKey; {
	case hasKey:
	case hasText && byDefault:
		if value, err = strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("reward.txt holds %.40q, and not a finite number", text)
		}
	case len(keys) == 1 && byDefault:
		value = parts[keys[0]]
	case len(keys) > 0 || hasText:
		return nil, fmt.Errorf("reward.json has no key %q: give --reward-key one of %.40q", key, keys[:min(len(keys), 10)])
	default:
		return nil, errors.New("they wrote neither reward.txt nor reward.json in " + logsDir)
	}
	return &envcore.Score{Value: value, Parts: parts}, nil
}

func readComponents(data []byte) (map[string]float64, error) {
	var values map[string]any
	if err := json.Unmarshal(data, &values); err != nil || len(values) == 0 {
		return nil, fmt.Errorf("reward.json holds %.40q, and not an object of finite numbers", data)
	}
	parts := make(map[string]float64, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name].(type) {
		case float64:
			parts[name] = value
		case bool: // a number to Python
			if parts[name] = 0; value {
				parts[name] = 1
			}
		default:
			return nil, fmt.Errorf("in reward.json, %.40q is not a number", name)
		}
	}
	return parts, nil
}
