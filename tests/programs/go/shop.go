// shop jam: 100 goroutines wait behind a mutex, and more are leaked all the time.
// shop COUNT: that many goroutines wait. Each line of input is answered with how long the
// program's own dump stopped it.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

var ledger sync.Mutex

func pay() {
	ledger.Lock() // the convoy
}

func awaitReply(reply chan int) {
	<-reply
}

func jam() {
	ledger.Lock()
	for i := 0; i < 100; i++ {
		go pay()
	}
	fmt.Println("ready")
	for range time.Tick(10 * time.Millisecond) {
		go awaitReply(make(chan int)) // the leak
	}
}

func main() {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		jam()
	}
	for i := 0; i < count; i++ {
		go awaitReply(make(chan int))
	}
	runtime.GC()
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		text := make([]byte, 1<<16+400*count)
		start := time.Now()
		runtime.Stack(text, true)
		fmt.Println(time.Since(start).Seconds())
	}
}
