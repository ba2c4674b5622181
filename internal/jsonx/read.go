package jsonx

// Member returns a member of an object, or nil if it has none or is no object.
func Member(object []byte, name string) (value []byte) {
	_ = Members(object, func(key, v []byte) {
		if string(key) == name {
			value = v
		}
	})
	return value
}

// String returns a string's text, and nothing for any other value.
func String(value []byte) string {
	if Kind(value) != '"' {
		return ""
	}
	return string(Unquote(value))
}

// Text returns a string's text, nothing for a value that is absent or null, and any other value as JSON.
func Text(value []byte) string {
	if Absent(value) || Kind(value) == '"' {
		return String(value)
	}
	return string(value)
}
