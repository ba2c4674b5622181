package envfile

// Parse starts nothing, so it is safe to fuzz.
var Parse = parse
