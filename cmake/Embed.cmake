# Writes the files in the list INPUT, end to end, to OUTPUT as a C array named SYMBOL.
set(bytes "")
foreach(file IN LISTS INPUT)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," part "${hex}")
  string(APPEND bytes "${part}")
endforeach()
file(WRITE ${OUTPUT}
     "#include <stddef.h>\n"
     "_Alignas(16) const unsigned char ${SYMBOL}[] = {${bytes}};\n"
     "const size_t ${SYMBOL}_size = sizeof ${SYMBOL};\n")
