"""goplay's script on a host, beside the modules that were sent there. It must also suit Python 2.7.

    launch.py                   unpacks the archive on its input
    launch.py IMPORT PROFILE    runs a module with the arguments on its input
"""
import gc
import os
import sys


def main():
    here = os.path.dirname(os.path.abspath(__file__))
    given = getattr(sys.stdin, "buffer", sys.stdin).read()
    if len(sys.argv) == 1:
        import io
        import zipfile
        zipfile.ZipFile(io.BytesIO(given)).extractall(here)
        if sys.dont_write_bytecode:  # otherwise the first import of each file keeps its compiled form
            import compileall
            compileall.compile_dir(here, maxlevels=20, quiet=2)
        return
    name, profile = sys.argv[1:]
    del sys.argv[1:]
    gc.set_threshold(100000)  # most of a module's time goes to imports, which make no garbage
    sys.path.insert(0, here)
    if profile:  # since Ansible 2.19
        from ansible.module_utils._internal._ansiballz import _loader
        _loader.run_module(json_params=given, profile=profile, module_fqn=name, modlib_path=here, extensions={})
        return
    import runpy
    from ansible.module_utils import basic
    basic._ANSIBLE_ARGS = given
    # A module that restarts itself under another Python looks for these two.
    runpy.run_module(name, {"_module_fqn": name, "_modlib_path": here}, "__main__", alter_sys=True)


main()
