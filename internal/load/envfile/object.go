package envfile

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An object is a map with fixed keys.
type object struct {
	value
	byKey map[string]value
}

// object refuses any key but the given ones.
func (v value) object(keys ...string) object {
	o := object{value: v, byKey: map[string]value{}}
	for _, member := range v.members() {
		if slices.Contains(keys, member.name) {
			o.byKey[member.name] = member
		} else {
			member.failf("unknown key %.60q in %s: use %s", member.name, v.name, joinOr(keys))
		}
	}
	return o
}

func (o object) get(key string) value {
	if v, ok := o.byKey[key]; ok {
		return v
	}
	return value{place: o.place, name: key}
}

func (o object) require(key string) value {
	v := o.get(key)
	if !v.present() && o.is(yaml.MappingNode) {
		o.failf("%s needs %s", o.name, key)
	}
	return v
}

// choice returns the only one of the keys that the object has.
func (o object) choice(keys ...string) (chosen value) {
	for _, key := range keys {
		if v := o.get(key); v.present() && chosen.present() {
			v.failf("%s and %s don't go together", chosen.name, key)
		} else if v.present() {
			chosen = v
		}
	}
	if !chosen.present() && o.is(yaml.MappingNode) {
		o.failf("%s needs %s", o.name, joinOr(keys))
	}
	return chosen
}

// refuse notes each of the keys that the object has, since it would be ignored.
func (o object) refuse(because string, keys ...string) {
	for _, key := range keys {
		if v := o.get(key); v.present() {
			v.failf("%s %s", key, because)
		}
	}
}

// withoutNulls drops the keys that say null, as an API's JSON does for what is unset.
// A key with nothing after it stays, and is a mistake.
func (o object) withoutNulls() object {
	maps.DeleteFunc(o.byKey, func(_ string, v value) bool { return v.bare() == "null" })
	return o
}

func joinOr(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
