package proxy

import (
	"context"
	"time"
)

const watchInterval = 250 * time.Millisecond

// watchClients does for all clients what would otherwise cost each statement a timer or a goroutine.
func (s *server) watchClients(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			for _, c := range s.allClients() {
				c.watch(now)
			}
		}
	}
}

// sighting is the state in which the watcher found a client, and since when it has.
type sighting struct {
	commands uint64
	running  bool
	since    time.Time
}

// watch stops the statement of a client that has gone, and dismisses a client that has been idle for too long.
func (c *client) watch(now time.Time) {
	session := c.visible.Load()
	if session == nil {
		return
	}
	if c.server.draining.Load() {
		c.dismissIfIdle()
	}
	activity, commands := session.Activity(0), c.commands.Load()
	switch seen := c.seen.Load(); {
	case seen == nil || seen.commands != commands || seen.running != activity.Running:
		c.seen.Store(&sighting{commands, activity.Running, now})
	case activity.Running:
		if _, gone := c.socket.Peek(); gone {
			c.kill()
		} else {
			session.RepeatKill()
		}
	case now.Sub(seen.since) > activity.IdleLimit:
		c.dismiss()
	}
}

func (c *client) dismissIfIdle() {
	if session := c.visible.Load(); session != nil {
		if activity := session.Activity(0); activity.Running || activity.InTransaction {
			return
		}
	}
	c.dismiss()
}

// dismiss ends the wait for the next command. A reply that is on its way still arrives.
func (c *client) dismiss() {
	_ = c.socket.SetReadDeadline(time.Now()) // It fails only if the client has left.
}

// kill ends the connection and its running statement.
func (c *client) kill() {
	c.leaving.Store(true)
	c.socket.Interrupt()
	if session := c.visible.Load(); session != nil {
		session.Kill()
	}
}
