package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

//go:embed python/*.py
var sources embed.FS

func source(name string) string {
	text, _ := sources.ReadFile("python/" + name + ".py") // it is embedded
	return string(text)
}

// variables is the whole environment of the parent, and so of every episode.
var variables = []string{
	"PYTHONHASHSEED=0", // sets and their order must repeat with the seed
	"PYTHONUTF8=1", "PYTHONUNBUFFERED=1", "PYTHONNOUSERSITE=1", "PYTHONDONTWRITEBYTECODE=1", "TZ=UTC",
	"MALLOC_ARENA_MAX=1", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", // each would reserve address space for every thread
}

// A parent is the warm Python process that forks episodes. See python/gymd_parent.py.
type parent struct {
	control *net.UnixConn
	folder  string        // holds the scratch folders, unless they are in namespaces
	gone    chan struct{} // closed once it has exited and its files are removed

	spare chan *process // holds a process that is ready for the next episode, or nil if that failed

	mu       sync.Mutex
	episodes map[uint64]*exit
}

// An exit is how an episode's process ended.
type exit struct {
	known  chan struct{}
	status syscall.WaitStatus
}

func startParent(config Config, setup setup) (*parent, error) {
	settings := map[string]any{
		"tier": config.Tier, "temp": os.TempDir(), "preload": setup.code,
		"limits": map[string]int64{
			"memory": config.MemoryBytes, "scratch": config.ScratchBytes,
			"threads": maxThreads, "descriptors": maxDescriptors, "files": maxScratchFiles,
		},
		"modules": [][2]string{{"gymd_confine", source("gymd_confine")}, {"gymd_runner", source("gymd_runner")}, {"gymd_parent", source("gymd_parent")}},
	}
	cmd := exec.Command(config.Python, "-c", source("boot"))
	cmd.Dir, cmd.Env = "/", variables
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a signal to the server's group must leave it time to clean up
	if config.Tier != Unconfined {
		if err := confine(config.Tier, setup.keepUser, cmd.SysProcAttr, settings); err != nil {
			return nil, err
		}
	}
	input, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	control, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = bytes.NewReader(input), &stderr, []*os.File{far}
	err = cmd.Start()
	_ = far.Close()
	if err != nil {
		_ = control.Close()
		return nil, err
	}

	_ = control.SetReadDeadline(time.Now().Add(startTimeout))
	messages := bufio.NewReader(control)
	var hello struct{ Folder string }
	line, err := messages.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &hello) != nil {
		_ = control.Close()
		_ = cmd.Process.Kill()
		ended := cmd.Wait()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, fmt.Errorf("its Python was not ready within %v: %w", startTimeout, os.ErrDeadlineExceeded)
		}
		complaint := strings.TrimSpace(stderr.String())
		if complaint == "" && ended != nil {
			return nil, fmt.Errorf("its Python ended with %w", ended)
		}
		return nil, errors.New(cmp.Or(complaint[strings.LastIndexByte(complaint, '\n')+1:], "its Python ended"))
	}
	_ = control.SetReadDeadline(time.Time{})
	p := &parent{control: control, folder: hello.Folder, gone: make(chan struct{}), episodes: map[uint64]*exit{}}
	p.spare = make(chan *process, 1)
	go p.watch(cmd, messages)
	go p.replaceSpare()
	return p, nil
}

// watch passes on each episode's exit, until the parent itself is gone.
func (p *parent) watch(cmd *exec.Cmd, messages io.Reader) {
	var message [16]byte
	for {
		if _, err := io.ReadFull(messages, message[:]); err != nil {
			break
		}
		number := binary.LittleEndian.Uint64(message[:8])
		p.mu.Lock()
		if e := p.episodes[number]; e != nil {
			e.status = syscall.WaitStatus(binary.LittleEndian.Uint32(message[8:]))
			close(e.known)
			delete(p.episodes, number)
		}
		p.mu.Unlock()
	}
	_ = p.control.Close()
	if cmd.Wait() != nil && p.folder != "" {
		_ = os.RemoveAll(p.folder) // it was killed before it could
	}
	if spare := <-p.spare; spare != nil {
		spare.close()
	}
	close(p.gone)
}

// take returns a new process. Having one ready takes the fork off a new episode's path.
func (p *parent) take(ctx context.Context) (*process, error) {
	select {
	case spare := <-p.spare:
		go p.replaceSpare()
		if spare != nil && spare.alive() {
			return spare, nil
		} else if spare != nil {
			spare.close()
		}
	default:
	}
	return startProcess(ctx, p)
}

func (p *parent) replaceSpare() {
	spare, _ := startProcess(context.Background(), p) // the episode that finds none tries again, and reports it
	p.spare <- spare
}

// fork asks for a new process with the given channel, stdout and stderr.
func (p *parent) fork(files ...*os.File) (uint64, *exit, error) {
	number := rand.Uint64() // it names the scratch folder, which no other episode may guess
	e := &exit{known: make(chan struct{})}
	p.mu.Lock()
	p.episodes[number] = e
	p.mu.Unlock()
	fds := make([]int, len(files))
	for i, f := range files {
		fds[i] = int(f.Fd())
	}
	_, _, err := p.control.WriteMsgUnix(binary.LittleEndian.AppendUint64(nil, number), syscall.UnixRights(fds...), nil)
	if err != nil {
		p.mu.Lock()
		delete(p.episodes, number)
		p.mu.Unlock()
	}
	return number, e, err
}

func (p *parent) isGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

func (p *parent) stop() {
	_ = p.control.CloseWrite()
	<-p.gone
}

// socketPair returns a connection, and its other end for a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	near, far := os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox")
	defer near.Close()
	conn, err := net.FileConn(near)
	if err != nil {
		_ = far.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), far, nil
}
