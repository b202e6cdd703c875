// Parks goroutines in every common way. Prints the addresses of its locks and channels, and for
// each line of input what runtime.Stack says.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

func lock(mutex *sync.Mutex)        { mutex.Lock() }
func lockOwn(mutex *sync.Mutex)     { mutex.Lock() }
func lockRead(mutex *sync.RWMutex)  { mutex.RLock() }
func lockWrite(mutex *sync.RWMutex) { mutex.Lock() }
func receive(channel chan int)      { <-channel }
func receiveOwn(channel chan int)   { <-channel }
func send(channel chan int)         { channel <- 1 }
func join(group *sync.WaitGroup)    { group.Wait() }
func sleep()                        { time.Sleep(time.Hour) }
func borrow(pool *sql.DB)           { pool.Conn(context.Background()) }
func fetch(address net.Addr)        { http.Get("http://" + address.String()) }

func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

func await() {
	condition := sync.NewCond(new(sync.Mutex))
	condition.L.Lock()
	condition.Wait()
}

func descend(depth int) {
	if depth == 0 {
		select {}
	}
	descend(depth - 1)
}

func handle(http.ResponseWriter, *http.Request) { sleep() }

type database struct{ driver.Conn }

func (database) Open(string) (driver.Conn, error) { return database{}, nil }

func held() *sync.Mutex {
	mutex := new(sync.Mutex)
	mutex.Lock()
	return mutex
}

func main() {
	first, second, shared := held(), held(), new(sync.RWMutex)
	empty, full := make(chan int), make(chan int)
	group := new(sync.WaitGroup)
	shared.RLock()
	group.Add(1)
	go lockWrite(shared)
	for shared.TryRLock() {
		shared.RUnlock()
		runtime.Gosched()
	}
	for i := 0; i < 30; i++ {
		go lock([]*sync.Mutex{first, first, second}[i%3])
		go lockOwn(held())
		go receiveOwn(make(chan int))
	}
	for i := 0; i < 5; i++ {
		go lockRead(shared)
		go receive(empty)
		go send(full)
		go choose(empty, nil)
		go join(group)
		go await()
		go sleep()
		go descend(i * 7)
	}

	sql.Register("none", database{})
	pool, _ := sql.Open("none", "")
	pool.SetMaxOpenConns(1)
	pool.Conn(context.Background())
	go borrow(pool)

	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, http.HandlerFunc(handle))
	go fetch(listener.Addr())

	debug.SetMaxThreads(4321)
	fmt.Printf("%p %p %p %p %p\n", first, second, shared, empty, full)
	text := make([]byte, 1<<20)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Printf("%s\nend\n", text[:runtime.Stack(text, true)])
	}
}
