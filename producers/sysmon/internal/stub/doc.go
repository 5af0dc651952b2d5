// Package stub is the child that package launch starts: this same binary, which
// waits in a package initialiser and then becomes the command.
//
// It imports nothing that is initialised after os, such as strings, reflect or
// x/sys. Go then initialises it before the binary's libraries, which the child has
// no use for, and which would add some milliseconds to every command.
package stub
