(module
  (import "env" "light" (func $light (param i32)))
  (import "env" "log" (func $log (param i32 i32)))
  (import "env" "sleep" (func $sleep (param i32)))
  (memory 16 16 (pagesize 1))
  (data (i32.const 0) "blinker 1")
  (func $show (param i32) (call $light (local.get 0)) (call $sleep (i32.const 2)))
  (func (export "blink") (param $times i32)
    (call $log (i32.const 0) (i32.const 9))
    (loop
      (call $show (i32.const 1)) (call $show (i32.const 0))
      (br_if 0 (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))))
