# Play an export's animations one after another with root motion, as a game would, with no blending.
# Arguments: the file, the root bone, the frame rate, and the animations. It prints where each bone then was.
extends SceneTree


func _initialize():
	var arguments = OS.get_cmdline_user_args()
	var body = load("res://" + arguments[0]).instantiate()
	var fps = float(arguments[2])
	root.add_child(body)
	await process_frame
	var skeleton = body.find_children("*", "Skeleton3D")[0]
	var player = body.find_children("*", "AnimationPlayer")[0]
	# A player by itself forgets the root motion of the frame on which an animation ends. A tree does not.
	var tree = AnimationTree.new()
	tree.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_MANUAL
	body.add_child(tree)
	tree.anim_player = tree.get_path_to(player)
	tree.root_motion_track = NodePath("%s:%s" % [body.get_path_to(skeleton), arguments[1]])
	var root_bone = skeleton.find_bone(arguments[1])
	var at_rest = skeleton.global_transform * skeleton.get_bone_global_rest(root_bone)
	var parent = skeleton.global_transform.basis
	var found = {"bones": range(skeleton.get_bone_count()).map(skeleton.get_bone_name), "played": []}
	found["rest"] = _places(skeleton, skeleton.get_bone_global_rest)
	for name in arguments.slice(3):
		var clip = player.get_animation(name)
		var node = AnimationNodeAnimation.new()
		node.animation = name
		tree.active = false
		tree.tree_root = node
		tree.active = true
		tree.advance(0)
		var start = body.transform
		var gone = Vector3.ZERO
		var turn = Quaternion.IDENTITY
		var frames = [_places(skeleton, skeleton.get_bone_global_pose)]
		for frame in roundi(clip.length * fps):
			tree.advance(1 / fps)
			gone += tree.get_root_motion_position()
			turn *= tree.get_root_motion_rotation()
			# The root's motion is in its own axes and its parent's, which are not the character's.
			var axes = at_rest.basis.get_rotation_quaternion()
			var turned = Basis(axes * turn * axes.inverse())
			body.transform = start * Transform3D(turned, parent * gone + at_rest.origin - turned * at_rest.origin)
			frames.append(_places(skeleton, skeleton.get_bone_global_pose))
		found["played"].append({"name": name, "loops": clip.loop_mode != 0, "frames": frames})
	print(JSON.stringify(found))
	quit()


func _places(skeleton, pose_of):
	var places = []
	for bone in skeleton.get_bone_count():
		var place = skeleton.global_transform * pose_of.call(bone).origin
		places.append([place.x, place.y, place.z])
	return places
