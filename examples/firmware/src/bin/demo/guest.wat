(module
  (memory 256 256 (pagesize 1))
  (data (i32.const 0) "abc")

  (func (export "sum") (param $count i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $count (i32.sub (local.get $count) (i32.const 1)))
      (local.set $sum (i32.add (local.get $sum) (i32.load8_u (local.get $count))))
      (br_if $next (local.get $count)))
    (local.get $sum))

  (func $factorial (export "factorial") (param $n i32) (result i32)
    (if (result i32) (local.get $n)
      (then (i32.mul (local.get $n) (call $factorial (i32.sub (local.get $n) (i32.const 1)))))
      (else (i32.const 1)))))
