foreach name : ['dead-leaves', 'simulate-room']
  executable(name, name + '.c', dependencies: [glib_dep, math_dep], build_by_default: false)
endforeach
