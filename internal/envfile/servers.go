package envfile

type server struct{}

func (server) isUnprefixed() bool { return false }

func (p *parser) readServers(v value) {
	if v.present() {
		v.failf("this build can't mount servers")
	}
}

func (p *parser) readGraderTool(o object) part {
	o.get("tool").failf("this build can't mount servers")
	return part{}
}

func (l *loader) episodeDirInput(at place, _ string) (input, error) {
	return nil, at.errorf("no server has ${EPISODE_DIR}")
}
