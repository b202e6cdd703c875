// An HTTP server that prints its port. With an argument it also hashes without end.
package main

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
)

func digest() [32]byte {
	return sha256.Sum256(make([]byte, 4096))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	if len(os.Args) > 1 {
		go func() {
			for {
				digest()
			}
		}()
	}
	panic(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x", digest())
	})))
}
