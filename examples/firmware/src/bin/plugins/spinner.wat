;; Never returns, and never waits.
(module
  (import "env" "beat" (func $beat))
  (func (export "run") (loop (call $beat) (br 0))))
