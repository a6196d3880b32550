foreach name : ['pieces', 'separation-report']
  test(
    'draw/' + name,
    executable('test-draw-' + name, 'test-' + name + '.c', dependencies: draw_dep),
    protocol: 'tap',
    suite: 'draw',
    timeout: 120,
  )
endforeach
