package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const longestSocketPath = 103

// Client is one session with the daemon. It makes one call at a time.
type Client struct {
	Hello   ServerHello
	conn    net.Conn
	decoder *json.Decoder
	lastID  int
	unread  []message // notifications that came before a reply
}

// Refusal is an error that the daemon has answered with.
type Refusal struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data"`
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s (%d)", r.Message, r.Code) }

type message struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Refusal        `json:"error"`
}

// Connect finds the daemon and shakes hands with it.
func Connect() (*Client, error) {
	path, err := socketPath()
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil, err
	}
	client := &Client{conn: conn, decoder: json.NewDecoder(conn)}
	readOnly := AccessRead
	hello := ClientHello{
		MaxAccess:    &readOnly,
		Client:       Software{Name: "dashboard", Version: "1"},
		Protocol:     ProtocolRange{Min: "1.0.0", Preferred: "1.4.0"},
		Capabilities: map[string]string{"jobs": "1.0.0"},
		Required:     []string{"jobs"},
		Env:          environment(), // without it, jobs would get that of whoever started the daemon
	}
	if err = client.Call("initialize", hello, &client.Hello); err == nil {
		err = client.Call("ready", Ready{SessionID: client.Hello.SessionID}, &Ready{})
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func (c *Client) Close() { c.conn.Close() }

// Call sends a request, and decodes its result.
func (c *Client) Call(method string, params, result any) error {
	c.lastID++
	request := map[string]any{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params}
	if err := json.NewEncoder(c.conn).Encode(request); err != nil {
		return err
	}
	for {
		var next message
		switch err := c.decoder.Decode(&next); {
		case err != nil:
			return err
		case next.Method != "":
			c.unread = append(c.unread, next)
		case next.Error != nil:
			return next.Error
		default:
			return json.Unmarshal(next.Result, result)
		}
	}
}

// NextChange waits for the next jobs.changed, and passes over other notifications.
func (c *Client) NextChange() (change JobChange, err error) {
	for {
		var next message
		if len(c.unread) > 0 {
			next, c.unread = c.unread[0], c.unread[1:]
		} else if err = c.decoder.Decode(&next); err != nil {
			return change, err
		}
		if next.Method == "jobs.changed" {
			err = json.Unmarshal(next.Params, &change)
			return change, err
		}
	}
}

// socketPath returns where the daemon listens, unless that belongs to another user.
func socketPath() (string, error) {
	home := os.Getenv("PARLEY_HOME")
	if home == "" {
		home = filepath.Join(os.Getenv("HOME"), ".parley")
	}
	home, err := filepath.Abs(home)
	if err == nil {
		home, err = filepath.EvalSymlinks(home)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(home, "parleyd.sock")
	if len(path) > longestSocketPath {
		path = fmt.Sprintf("/tmp/parley-%d/%08x.sock", os.Getuid(), crc32.ChecksumIEEE([]byte(path)))
	}
	for _, each := range []string{filepath.Dir(path), path} {
		info, err := os.Lstat(each)
		if err != nil {
			return "", err
		}
		if int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			return "", errors.New(each + " belongs to another user")
		}
	}
	return path, nil
}

func environment() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			env[name] = value
		}
	}
	return env
}
