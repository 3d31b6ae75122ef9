- name: await_parcel
  description: Wait until the warehouse has the returned parcel, for at most three days.
  input: { type: object, required: [orderId], properties: { orderId: { type: string } } }
  wait: { event: parcel.arrived, key: args.orderId, timeout: 3d }
