def : Identity<(xor $x, -1), (not $x)>; // error: `not` can be expanded into `xor` again
def : Identity<(div_s bounded_value:$x, above_two:$k), (div_u $x, $k)>;
