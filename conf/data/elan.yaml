defaults: [_field, _self_]

name: elan
