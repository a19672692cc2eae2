# Writes a schema's field numbers as C constants: TF_NODE_OP for the field `op` of rw_tf.Node.
BEGIN { print "#pragma once\nenum {" }
$1 == "package" { prefix = substr($2, 4, length($2) - 4) }
$1 == "message" {
    message = $2
    gsub(/[A-Z]/, "_&", message)
}
$1 == "}" { message = "" }
message && $(NF - 1) == "=" { print "    " toupper(prefix message "_" $(NF - 2)) " = " ($NF + 0) "," }
END { print "};" }
