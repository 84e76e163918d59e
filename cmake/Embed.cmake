# Writes the file INPUT to OUTPUT as a C array named SYMBOL.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT}
     "#include <stddef.h>\n"
     "_Alignas(16) const unsigned char ${SYMBOL}[] = {${bytes}};\n"
     "const size_t ${SYMBOL}_size = sizeof ${SYMBOL};\n")
